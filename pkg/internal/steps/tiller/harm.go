package tiller

import (
	"context"
	"fmt"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/engine/progress"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/steps/staged"
)

// refuseHarm lists every change that would hide releases or weaken a running Tiller.
func (t *Tiller) refuseHarm(
	ctx context.Context,
	env *engine.Env,
	inventory *staged.Inventory,
	existing *running,
	chosen choices,
) error {
	harms := t.harmsTo(ctx, existing, chosen.version)
	if !inventory.Owns(bindingRef(chosen.bindingName)) {
		admin, err := t.isClusterAdmin(ctx, env.Cluster, existing.account)
		if err != nil {
			return err
		}
		if !admin {
			harms = append(harms,
				fmt.Sprintf("give it cluster-admin, which its ServiceAccount %q does not have", existing.account))
		}
	}
	if len(harms) == 0 {
		return nil
	}
	return fmt.Errorf("a Tiller runs in %s, and this would:\n- %s\nUse --force to do so anyway", t.spec.Namespace,
		strings.Join(harms, "\n- "))
}

// harmsTo returns the harms that show in the Deployment alone.
func (t *Tiller) harmsTo(ctx context.Context, existing *running, version string) []string {
	var harms []string
	if isOlder(version, existing.version) {
		harms = append(harms, fmt.Sprintf("downgrade it from %s to %s", existing.version, version))
	}
	if existing.version == "" && t.spec.Version == "" {
		harms = append(
			harms,
			fmt.Sprintf("replace an image without a tag by %s, which may be older (see %s)", version,
				settings.Name(ctx, "version")),
		)
	}
	if existing.storage != t.spec.Storage {
		harms = append(
			harms,
			fmt.Sprintf("change its storage from %s to %s, which hides its releases (see %s)", existing.storage, t.spec.Storage,
				settings.Name(ctx, "storage")),
		)
	}
	if existing.tls && t.certificates == nil {
		harms = append(harms,
			fmt.Sprintf("drop its TLS (see %s and %s)", settings.Name(ctx, "tls"), settings.Name(ctx, "tlsVerify")))
	} else if existing.tlsVerify && !t.spec.TLSVerify {
		harms = append(harms, "drop its TLS check of clients (see "+settings.Name(ctx, "tlsVerify")+")")
	}
	if existing.loopback && t.isOpen() {
		harms = append(harms, "open its port to the network (see "+settings.Name(ctx, "listenLocalhost")+")")
	}
	if *t.spec.NetHost && !existing.hostNetwork {
		harms = append(harms, "give it the host network (see "+settings.Assignment(ctx, "netHost", "false")+")")
	}
	return harms
}

// isOpen reports whether the settings let everyone in who can reach the pod.
func (t *Tiller) isOpen() bool { return !t.spec.ListenLocalhost && !t.spec.TLSVerify }

func (t *Tiller) warnIfOpen(ctx context.Context) {
	if t.isOpen() {
		progress.Warn(ctx, "anyone who can reach Tiller's port is cluster-admin; close it with %s or %s",
			settings.Enabled(ctx, "listenLocalhost"), settings.Enabled(ctx, "tlsVerify"))
	}
}
