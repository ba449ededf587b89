package olm

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube/await"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/ready"
)

// awaitServing waits until OLM's controllers run, and have brought up the API of packages.
func awaitServing(ctx context.Context, env *engine.Env, applied []*object.Object) error {
	// Applying has waited for the CRDs.
	controllers := slices.DeleteFunc(slices.Clone(applied), func(obj *object.Object) bool {
		return object.RefOf(obj) == serverCSV() || object.KindOf(obj) == object.CRD
	})
	if err := env.Waiter.Ready(ctx, controllers); err != nil {
		return err
	}
	// A changed CSV keeps its old Succeeded for a moment, so it counts only after the rollout.
	err := env.Waiter.Until(ctx,
		await.Goal{Object: object.Named(serverCSV(), ""), Rule: ready.Judge},
		await.Goal{Object: object.Named(serverDeployment(), ""), Rule: rolledOut(object.ByRef(applied)[serverCSV()])},
		await.Goal{Object: object.Named(serverAPI(), ""), Rule: serving},
	)
	if err == nil {
		err = env.Waiter.Ready(ctx, []*object.Object{object.Named(serverCSV(), ""), object.Named(serverAPI(), "")})
	}
	env.Cluster.ForgetAPIs()
	return err
}

// rolledOut is the rule for the Deployment that OLM makes from csv.
func rolledOut(csv *object.Object) ready.Rule {
	// OLM adds variables and mounts, and the API server adds defaults.
	runs := func(live, wanted map[string]any) bool {
		same := func(key string) bool { return reflect.DeepEqual(live[key], wanted[key]) }
		has := func(key string) bool { return equality.Semantic.DeepDerivative(wanted[key], live[key]) }
		return same("image") && same("command") && same("args") && has("imagePullPolicy") && has("resources")
	}
	return func(deployment *object.Object) ready.Verdict {
		if deployment == nil || !slices.EqualFunc(containersOf(deployment), containersOf(csv), runs) {
			return ready.Verdict{Message: "OLM has yet to make it from the CSV"}
		}
		return ready.Judge(deployment)
	}
}

// serving is ready.Judge, but takes an APIService that has no pods yet to be on its way. The Deployment explains those.
func serving(api *object.Object) ready.Verdict {
	verdict := ready.Judge(api)
	if slices.Contains([]string{"NotFound", "ServiceNotFound", "EndpointsNotFound", "MissingEndpoints"}, verdict.Reason) {
		verdict.Reason = ""
	}
	return verdict
}

// awaitNamespaces waits for OLM's namespaces if they are being deleted, unless that can never end.
func awaitNamespaces(ctx context.Context, env *engine.Env) error {
	for _, name := range []string{Namespace, operatorsNamespace} {
		namespace, err := env.Cluster.Get(ctx, object.NewRef(object.Namespace, "", name))
		if err != nil {
			return err
		}
		if namespace == nil || namespace.GetDeletionTimestamp() == nil {
			continue
		}
		blockers, err := env.Cluster.Existing(ctx, []object.Ref{serverCSV(), serverAPI()})
		if err != nil {
			return err
		}
		if name == Namespace && len(blockers) > 0 {
			return fmt.Errorf("namespace %s is being deleted, and %s blocks that; run `kubectl bootstrap olm uninstall` first",
				name, object.RefOf(blockers[0]))
		}
		if _, err := env.MissingNamespace(ctx, name); err != nil {
			return err
		}
	}
	return nil
}
