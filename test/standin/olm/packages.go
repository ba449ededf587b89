package main

import (
	"encoding/json"
	"net/http"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

const packagesAPI = "packages.operators.coreos.com/v1"

// servePackages is the aggregated API of PackageManifests. Like the real one, it cannot be watched.
func (c client) servePackages() error {
	reply := func(w http.ResponseWriter, body any) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(body)
	}
	listManifests := func(w http.ResponseWriter, r *http.Request) {
		items, err := c.manifests(r.PathValue("namespace"), r.FormValue("labelSelector"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		reply(w, fields{"apiVersion": packagesAPI, "kind": "PackageManifestList", "metadata": fields{}, "items": items})
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("GET /apis/"+packagesAPI+"/packagemanifests", listManifests)
	mux.HandleFunc("GET /apis/"+packagesAPI+"/namespaces/{namespace}/packagemanifests", listManifests)
	mux.HandleFunc("GET /apis/"+packagesAPI, func(w http.ResponseWriter, _ *http.Request) {
		reply(w, metav1.APIResourceList{
			TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
			GroupVersion: packagesAPI,
			APIResources: []metav1.APIResource{
				{Name: "packagemanifests", Kind: "PackageManifest", Namespaced: true, Verbs: []string{"get", "list"}},
			},
		})
	})
	return http.ListenAndServeTLS(":5443", certificateDir+"/tls.crt", certificateDir+"/tls.key", mux)
}

// manifests describes the packages of a namespace's own catalogs and of the global ones.
func (c client) manifests(namespace, selector string) ([]fields, error) {
	wanted, err := labels.Parse(selector)
	if err != nil {
		return nil, err
	}
	sources, err := list[catalogSource](c, at(catalogSources, ""))
	manifests := []fields{}
	for _, source := range sources {
		origin := labels.Set{"catalog": source.Name, "catalog-namespace": source.Namespace}
		if !source.serves(namespace) || !wanted.Matches(origin) {
			continue
		}
		for _, offered := range source.packages() {
			manifests = append(manifests, fields{
				"apiVersion": packagesAPI,
				"kind":       "PackageManifest",
				"metadata":   metav1.ObjectMeta{Name: offered.Name, Namespace: namespace, Labels: origin},
				"status": fields{
					"catalogSource": source.Name, "catalogSourceNamespace": source.Namespace,
					"packageName": offered.Name, "defaultChannel": offered.Channels[0].Name, "channels": describe(offered.Channels),
				},
			})
		}
	}
	return manifests, err
}

func describe(channels []channel) []fields {
	var described []fields
	for _, channel := range channels {
		var entries []fields
		for _, v := range slices.Backward(channel.CSVs) {
			entries = append(entries, fields{"name": v.Name, "version": v.Spec.Version})
		}
		head := channel.CSVs[len(channel.CSVs)-1]
		described = append(described, fields{
			"name":       channel.Name,
			"entries":    entries,
			"currentCSV": head.Name,
			"currentCSVDesc": fields{
				"version":                   head.Spec.Version,
				"installModes":              head.Spec.InstallModes,
				"customresourcedefinitions": head.Spec.CRDs,
			},
		})
	}
	return described
}
