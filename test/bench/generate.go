package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

const (
	// label marks the generated objects of plainKinds, so that the benchmark can count them.
	label      = "benchmark"
	plainKinds = "serviceaccounts,secrets,configmaps,roles,rolebindings"
	// plainGroup has an object of each of those kinds. No controller acts on them.
	plainGroup = `---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: NAME
  labels: {benchmark: object, app.kubernetes.io/name: NAME}
---
apiVersion: v1
kind: Secret
metadata:
  name: NAME
  labels: {benchmark: object, app.kubernetes.io/name: NAME}
stringData:
  token: token-of-NAME
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: NAME
  labels: {benchmark: object, app.kubernetes.io/name: NAME}
data:
  greeting: GREETING
  settings.yaml: |
    listen: 0.0.0.0:8080
    upstream: https://NAME.example.com
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: NAME
  labels: {benchmark: object, app.kubernetes.io/name: NAME}
rules:
  - apiGroups: [""]
    resources: [configmaps, secrets]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: NAME
  labels: {benchmark: object, app.kubernetes.io/name: NAME}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: NAME}
subjects:
  - {kind: ServiceAccount, name: NAME}
`
	groupSize = 5

	// platformObjects is how many objects of plainKinds a large chart has.
	platformObjects = 40
	nextVersion     = "1.1.0"
)

// tree holds the content of files by their paths.
type tree map[string]string

func group(name, greeting string) string {
	return strings.NewReplacer("NAME", name, "GREETING", greeting).Replace(plainGroup)
}

func plainObjects(prefix string, count int) string {
	var text strings.Builder
	for i := range count / groupSize {
		text.WriteString(group(fmt.Sprintf("%s-%d", prefix, i), "hello"))
	}
	return text.String()
}

func chartHead(name string) string {
	return fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\nappVersion: %[2]s\n", name, chartVersion)
}

// wideChart has many objects, of which the value greeting reaches one.
func wideChart(count int) tree {
	return tree{
		"Chart.yaml": chartHead("wide"), "values.yaml": "greeting: hello\n",
		"templates/first.yaml": group("first", "{{ .Values.greeting }}"),
		"templates/others.yaml": fmt.Sprintf("{{- range $i := until %d }}\n%s{{- end }}\n", count/groupSize-1,
			group("app-{{ $i }}", "hello")),
	}
}

// largeKustomization has a base with a file for each application, and an overlay that renames, labels and patches them.
func largeKustomization(count int) tree {
	files := tree{"base/kustomization.yaml": "resources:\n", "overlay/kustomization.yaml": `resources: [../base]
namePrefix: prod-
labels: [{pairs: {environment: prod}}]
patches:
  - target: {kind: ConfigMap}
    patch: '[{"op": "replace", "path": "/data/greeting", "value": "good day"}]'
`}
	for i := range count / groupSize {
		name := fmt.Sprintf("app-%d", i)
		files["base/"+name+".yaml"] = group(name, "hello")
		files["base/kustomization.yaml"] += "  - " + name + ".yaml\n"
	}
	return files
}

func platformChartName(index int) string { return fmt.Sprintf("operator-%d", index) }

// platformChart has the proportions of the charts of well-known operators: a megabyte of CRDs, a few dozen other
// objects and a thousand lines of values. Every second one has its CRDs among its templates, and the others in crds/.
func platformChart(index int) tree {
	const components, crds = platformObjects / groupSize, 6
	name, random := platformChartName(index), rand.New(rand.NewPCG(uint64(index), 0))
	files := tree{
		"Chart.yaml": chartHead(name), "values.yaml": "logLevel: info\ncrds: {enabled: true}\n",
		"templates/_helpers.tpl": `{{- define "labels" -}}
app.kubernetes.io/instance: {{ .Release.Name }}
app.kubernetes.io/version: {{ .Chart.AppVersion }}
{{- end }}`,
	}
	for i := range components {
		component := fmt.Sprint("part", i)
		files["values.yaml"] += component + ":\n  replicas: 0\n  settings:\n"
		for setting := range 40 {
			files["values.yaml"] += fmt.Sprintf("    # %s\n    # %s\n    setting%d: value\n", sentence(random),
				sentence(random), setting)
		}
		files["templates/"+component+".yaml"] = group(name+"-"+component, "{{ .Values.logLevel }}") +
			strings.NewReplacer("NAME", name+"-"+component, "PART", component).Replace(platformDeployment)
	}
	for i := range crds {
		// A few large ones make up most of the size.
		text := definition(random, name, i, 10+i*i*3)
		if index%2 == 0 {
			files[fmt.Sprintf("templates/crd-%d.yaml", i)] = "{{- if .Values.crds.enabled }}\n" + text + "{{- end }}\n"
		} else {
			files[fmt.Sprintf("crds/crd-%d.yaml", i)] = text
		}
	}
	return files
}

const platformDeployment = `---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
  labels: {{- include "labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.PART.replicas }}
  selector:
    matchLabels: {app: NAME}
  template:
    metadata:
      labels: {app: NAME}
    spec:
      serviceAccountName: NAME
      containers:
        - name: main
          image: example.com/NAME:{{ .Chart.AppVersion }}
          env:
            {{- range $name, $value := .Values.PART.settings }}
            - {name: {{ $name }}, value: {{ $value }}}
            {{- end }}
`

// definition returns a CRD whose schema has the given number of sections, of ten described fields each.
func definition(random *rand.Rand, chart string, index, sections int) string {
	var text strings.Builder
	fmt.Fprintf(&text, `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: thing%[2]ds.%[1]s.example.com
spec:
  group: %[1]s.example.com
  scope: Namespaced
  names: {kind: Thing%[2]d, listKind: Thing%[2]dList, plural: thing%[2]ds, singular: thing%[2]d}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
`, chart, index)
	// Real schemas embed the same types again and again, which is what lets a revision fit into its Secret.
	descriptions := make([]string, 50)
	for i := range descriptions {
		descriptions[i] = strings.Join([]string{sentence(random), sentence(random), sentence(random)},
			"\n"+strings.Repeat(" ", 22))
	}
	for section := range sections {
		fmt.Fprintf(&text, "              section%d:\n                type: object\n                properties:\n", section)
		for field := range 10 {
			fmt.Fprintf(&text, "%[1]sfield%[2]d:\n%[1]s  description: |-\n%[1]s    %[3]s\n%[1]s  type: string\n",
				strings.Repeat(" ", 18), field, descriptions[random.IntN(len(descriptions))])
		}
	}
	return text.String()
}

func sentence(random *rand.Rand) string {
	words := strings.Fields(`the of a is to and if this field value name which resource be set that used for namespace
		selector container volume default specified optional must when object key reference secret policy not can`)
	chosen := make([]string, 14)
	for i := range chosen {
		chosen[i] = words[random.IntN(len(words))]
	}
	return strings.Join(chosen, " ") + "."
}
