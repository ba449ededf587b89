package cmd

import (
	"errors"
	"strings"

	"github.com/spf13/pflag"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/spec"
)

// bindPodFlags adds the flags for those settings of Terraform's pod that have a structure of their own.
func bindPodFlags(flags *pflag.FlagSet, settings *spec.Terraform) {
	bindSettings(flags, &settings.Resources)
	flags.Var((*tolerationsFlag)(&settings.Tolerations), "toleration",
		"A taint that the pod tolerates. Without VALUE any value, and without EFFECT any effect; repeat it for more")
	nameValue(flags, "toleration", "KEY[=VALUE][:EFFECT]")
	group(flags, "Pod", "requests", "limits", "toleration")
}

// tolerationsFlag takes taints as kubectl taint spells them.
type tolerationsFlag []spec.Toleration

func (*tolerationsFlag) String() string { return "" }
func (*tolerationsFlag) Type() string   { return "stringArray" }

func (f *tolerationsFlag) Set(text string) error {
	taint, effect, _ := strings.Cut(text, ":")
	key, value, hasValue := strings.Cut(taint, "=")
	if key == "" {
		return errors.New("it has no KEY")
	}
	toleration := spec.Toleration{Key: key, Operator: "Exists", Value: value, Effect: effect}
	if hasValue {
		toleration.Operator = "Equal"
	}
	*f = append(*f, toleration)
	return nil
}
