package main

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// operatorPackage is an operator in a catalog. Its first channel is the default.
type operatorPackage struct {
	Name     string
	Channels []channel
}

// channel lists its CSVs oldest first, each replacing the one before.
type channel struct {
	Name string
	CSVs []csv
}

// testCatalog is what the stand-in catalog image offers.
func testCatalog() []operatorPackage {
	const own, single, all = "OwnNamespace", "SingleNamespace", "AllNamespaces"
	const busybox = "busybox:1.35"
	stable := func(name, image string, modes ...string) operatorPackage {
		return operatorPackage{name, []channel{{"stable", history(name, image, modes, "1.0.0", "1.1.0", "1.2.0")}}}
	}
	widget := stable("widget", busybox, own, single, all)
	widget.Channels = append(widget.Channels,
		channel{"fast", history("widget", busybox, []string{own, single, all}, "1.0.0", "1.1.0", "1.2.0", "2.0.0")})
	requiring := func(offered operatorPackage, api string) operatorPackage {
		for i := range offered.Channels[0].CSVs {
			offered.Channels[0].CSVs[i].Spec.CRDs.Required = []definition{apiOf(api)}
		}
		return offered
	}
	// Its first version is too old for plugin.
	base := stable("base", busybox, own)
	base.Channels[0].CSVs[0].Spec.CRDs.Owned = nil
	return []operatorPackage{
		widget,
		stable("gadget", busybox, own, single, all),
		stable("local", busybox, own),
		stable("global", busybox, all),
		stable("broken", "registry.invalid/operator:1", own),
		requiring(stable("needy", busybox, own, all), "nothing"),
		base,
		requiring(stable("plugin", busybox, own), "base"),
		stable("wide", busybox, all),
		requiring(stable("extension", busybox, own), "wide"),
	}
}

func history(name, image string, modes []string, versions ...string) []csv {
	var all []csv
	previous := ""
	for _, version := range versions {
		var v csv
		v.APIVersion, v.Kind, v.Name = "operators.coreos.com/v1alpha1", "ClusterServiceVersion", name+".v"+version
		v.Spec = csvSpec{DisplayName: name, Version: version, Replaces: previous}
		v.Spec.CRDs.Owned = []definition{apiOf(name)}
		for _, mode := range []string{"OwnNamespace", "SingleNamespace", "MultiNamespace", "AllNamespaces"} {
			v.Spec.InstallModes = append(v.Spec.InstallModes, installMode{mode, slices.Contains(modes, mode)})
		}
		v.Spec.Install.Strategy = "deployment"
		v.Spec.Install.Spec.Deployments = []namedDeployment{
			{Name: name + "-operator", Spec: idleOperator(name, image, version)},
		}
		all, previous = append(all, v), v.Name
	}
	return all
}

func apiOf(name string) definition {
	return definition{Name: name + "s.example.com", Version: "v1", Kind: strings.ToUpper(name[:1]) + name[1:]}
}

func idleOperator(name, image, version string) appsv1.DeploymentSpec {
	labels := map[string]string{"app": name}
	return appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec: corev1.PodSpec{Containers: []corev1.Container{{
				Name:    "operator",
				Image:   image,
				Command: []string{"sh", "-c", "trap exit TERM; echo " + version + "; sleep 99999 & wait"},
			}}},
		},
	}
}

// serveCatalog speaks JSON where a real catalog speaks gRPC: only the stand-in can read it.
func serveCatalog() error {
	return http.ListenAndServe(":50051", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(testCatalog())
	}))
}

func fetchCatalog(address string) ([]operatorPackage, error) {
	response, err := (&http.Client{Timeout: time.Second}).Get("http://" + address)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var packages []operatorPackage
	err = json.NewDecoder(response.Body).Decode(&packages)
	return packages, err
}
