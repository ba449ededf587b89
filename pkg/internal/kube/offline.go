package kube

// Offline describes a cluster that is not contacted.
type Offline struct{}
