package fast

import (
	"math/rand/v2"
	"regexp"
	"strings"
)

// shapes are objects with choices in them: <a|b|> is a, b or nothing. Whatever is chosen, the object is
// valid, and the server allows the change from any choice to any other. NAME and GROUP are replaced.
func shapes() []string {
	container := `image: <'app:1'|'app:2'|app|'app:latest'>,
      <|imagePullPolicy: Never,|imagePullPolicy: "",> <|args: [a, b],|args: [b],|args: [],|args: null,>
      <|env: [],|env: [<{name: A, value: x},|{name: A},|{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}},|>
        <{name: B, value: "1"},|{name: B, value: ""},|> <{name: A, value: again},|> {name: C, value: <c|d>}],|
        env: [{name: C, value: c}, {name: B, valueFrom: {secretKeyRef: {name: s, key: k <|, optional: true>}}}],>
      <|ports: [<{containerPort: 53 <|, name: tcp>},|{containerPort: 53, protocol: TCP},|> <{containerPort: 53,
        protocol: UDP},|>],>
      <|resources: {},|resources: {limits: {cpu: <1000m|0.5|2> <|, memory: 1024Mi>} <|, requests: {cpu: 100m}>},>
      <|livenessProbe: {<httpGet: {port: 80 <|, path: /live>}|exec: {command: [ok]}|tcpSocket: {port: 81}> <|,
        periodSeconds: 3>},>
      <|securityContext: {},|securityContext: {runAsUser: <0|7> <|, capabilities: {drop: [ALL]}>},>`
	template := `template: {metadata: {labels: {app: NAME <|, extra: x>} <|, annotations: {}|,
	  annotations: {a: <b|"">}>}, spec: {
    <|serviceAccountName: one,|serviceAccountName: two,|serviceAccount: old,|serviceAccountName: "",>
    <|nodeSelector: {},|nodeSelector: {disk: ssd},|nodeSelector: {disk: ssd, zone: a},>
      <|hostPID: true,|hostPID: false,>
    <|tolerations: [],|tolerations: [{key: a, operator: Exists} <|, {key: b, value: c}>],>
      <|terminationGracePeriodSeconds: <0|5>,>
    <|volumes: [{name: v, <emptyDir: {}|emptyDir: {medium: Memory}|configMap: {name: c}|secret: {secretName: s}>}],>
    <|initContainers: [<{name: first, image: 'init:1'},|> {name: second, image: 'init:1'}],>
    containers: [{` + container + ` name: main} <|, {name: sidecar, image: 'side:1'}>]}}`
	workload := func(kind, spec string) string {
		return "apiVersion: apps/v1, kind: " + kind + ", spec: {selector: {matchLabels: {app: NAME}}, " + spec + template +
			"}"
	}
	return []string{
		workload("Deployment",
			`<|replicas: 0,|replicas: 3,> <|strategy: {},|strategy: {type: Recreate},|strategy: {rollingUpdate: `+
				`{maxSurge: 2}},>`),
		workload("DaemonSet", `<|updateStrategy: {type: OnDelete},|updateStrategy: {rollingUpdate: {maxUnavailable: 2}},>`),
		workload("StatefulSet", `serviceName: s, <|replicas: 2,> <|updateStrategy: {type: OnDelete},>
    volumeClaimTemplates: [{metadata: {name: d}, spec: {accessModes: [ReadWriteOnce],
      resources: {requests: {storage: 1Gi}}}}],`),
		`apiVersion: v1, kind: Service, spec: {<|type: ClusterIP,|type: NodePort,|type: LoadBalancer <|,
		  externalTrafficPolicy: Local>,>
    <|selector: {a: b},|selector: {a: b, c: d},|selector: {},> <|sessionAffinity: ClientIP,> <|clusterIP: "",>
      <|ipFamilyPolicy: PreferDualStack,>
    ports: [{name: <tcp|dns>, port: 53 <|, targetPort: 5353|, protocol: TCP>} <|, {name: udp, port: 53,
      protocol: UDP}> <|, {name: web, port: <80|81>}>]}`,
		`apiVersion: v1, kind: ConfigMap <|, data: {}|, data: null|, data: {<a: x,|a: "",|a: null,|> <b: y2|>}> <|, ` +
			`binaryData: {c: eA==}>`,
		`apiVersion: v1, kind: Secret <|, data: {<a: eA==,|a: "",|> <b: eQ==|>}> <|, stringData: {<a: plain,|> <c: ` +
			`text|c: ""|>}>`,
		`apiVersion: v1, kind: ServiceAccount <|, automountServiceAccountToken: <true|false>> <|, imagePullSecrets: ` +
			`[{name: a} <|, {name: b}>]>`,
		`apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, spec: {podSelector: <{}|{matchLabels: {a: b <|, c: d>}}>
    <|, ingress: []|, ingress: [{}]|, ingress: [{ports: [{port: 80}]}]> <|, egress: [{to: [{podSelector: {} <|,
      namespaceSelector: {}>}]}]>}`,
		`apiVersion: rbac.authorization.k8s.io/v1, kind: Role
    <|, rules: []|, rules: [{apiGroups: [""], resources: [pods], verbs: [get <|, list>] <|, resourceNames: [one]>}]>`,
		`<apiVersion: autoscaling/v1, spec: {<|targetCPUUtilizationPercentage: 50,>|apiVersion: autoscaling/v2, spec: {
    <|metrics: [{type: Resource, resource: {name: memory, target: {type: Utilization, averageUtilization: 70}}}],>
    <|behavior: {scaleDown: {stabilizationWindowSeconds: 10}},>>
    <|minReplicas: 2,> maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: none}},
      kind: HorizontalPodAutoscaler`,
		`apiVersion: GROUP/v1, kind: Thing <|, status: {phase: <a|b>}>, spec: {<|size: 0,|size: 2,>
    <|budget: {},|budget: {min: 1 <|, unit: pods>},|budget: {max: 2},> <|tags: [],|tags: [<a,|> <b,|> c],>
    <|ports: [<{port: 1 <|, note: x>},|{port: 1, scheme: http},|> <{port: 1, scheme: grpc},|> {port: 2}],>
    <|selector: {},|selector: {a: b <|, c: d>},> <|steps: [{run: a <|, with: {}>} <|, {run: b}>],>
    <|values: {},|values: {<|a: 1,|a: null,|a: {},|a: {b: <null|c>},|a: [],|a: [1, null],>
      <|big: 9007199254740993,|big: 1.5,>},>}`,
	}
}

// thingSchema has each way in which a CRD can define a map or a list, and defaults.
const thingSchema = `{type: object, properties: {status: ` + anySchema + `, spec: {type: object, properties: {
  size: {type: integer, default: 1},
  budget: {type: object, properties: {min: {type: integer}, max: {type: integer}, unit: {type: string,
    default: percent}}},
  tags: {type: array, x-kubernetes-list-type: set, items: {type: string}},
  ports: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [port, scheme], items: {type: object,
    required: [port],
    properties: {port: {type: integer}, scheme: {type: string, default: http}, note: {type: string}}}},
  selector: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}},
  steps: {type: array, items: ` + anySchema + `},
  values: ` + anySchema + `}}}}`

// generate returns one of the objects of a shape.
func generate(random *rand.Rand, shape, name, group string) string {
	text := "{metadata: {name: NAME <|, labels: {<a: b,|> <c: d|c: ''|>}> <|, annotations: null|, annotations: " +
		"{note: <x|z>}>}, " + shape + "}"
	for innermost := regexp.MustCompile(`<[^<>]*>`); innermost.MatchString(text); {
		text = innermost.ReplaceAllStringFunc(text, func(choice string) string {
			options := strings.Split(choice[1:len(choice)-1], "|")
			return options[random.IntN(len(options))]
		})
	}
	// The space keeps two braces from being a template's.
	return strings.NewReplacer("NAME", name, "GROUP", group, "{", "{ ").Replace(strings.Join(strings.Fields(text), " "))
}
