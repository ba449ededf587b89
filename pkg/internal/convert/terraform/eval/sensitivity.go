package eval

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/terraform/symbolic"
)

// Only a provider knows which of its attributes are sensitive. Where no state tells, these decide.
var (
	// identifier matches the attributes that name a thing, and identifierText the values that they can have.
	identifier = regexp.MustCompile(`(?i)(^|_)(id|arn|name|namespace|region|location|zone|cidr|cidr_block|subnet|` +
		`version|revision|chart|deployed|host|hostname|fqdn|domain|ip|address|port|endpoint|email|bucket)(e?s)?$`)
	identifierText = regexp.MustCompile(`^([\w.:/*-]*|[\w.+-]+@[\w.-]+)$`)
	// ownName matches those that name a secret, and are none.
	ownName = regexp.MustCompile(`^((metadata|outputs)\.)?(\w+_)?(name|namespace|arn)$`)

	secretWord = regexp.MustCompile(`(?i)pass(word|wd|phrase)|secret|token|credential|(private|access|api)_?key|` +
		`^(ephemeral\.|random_|(data\.)?vault_)`)
	payload = regexp.MustCompile(`(?i)(^|[_.])(key|value|data|content|string|input|triggers|keepers)s?($|[_.])`)
)

// trait is what is known of one text or number of a foreign block.
type trait struct {
	block *hcl.Block
	// attribute is its path in the block, without positions in lists.
	attribute string
	value     cty.Value
	// isMarked says that the state calls it sensitive.
	isMarked bool
}

func (t trait) isIdentifier() bool {
	if t.value.Type() == cty.String && !identifierText.MatchString(t.value.AsString()) {
		return false
	}
	if secretWord.MatchString(addressOf(t.block) + "." + t.attribute) {
		return ownName.MatchString(t.attribute)
	}
	return identifier.MatchString(t.attribute[strings.LastIndex(t.attribute, ".")+1:])
}

// mayBeSecret is for a value of which nothing is known.
func (t trait) mayBeSecret() bool { return !t.isIdentifier() }

// isSecretInState does not trust the marks of the blocks that pass on what others have made.
func (t trait) isSecretInState() bool {
	passesOn := slices.Contains([]string{"terraform_remote_state", "external", "http", "helm_release"}, t.block.Labels[0])
	return t.isMarked || (passesOn || secretWord.MatchString(t.attribute)) && !t.isIdentifier()
}

// isSecretConstant is for an argument that the configuration shows, and has not called sensitive.
func (t trait) isSecretConstant() bool {
	return t.isMarked ||
		(secretWord.MatchString(addressOf(t.block)+"."+t.attribute) || payload.MatchString(t.attribute)) && !t.isIdentifier()
}

// conceal makes a secret of each part of a value that a rule picks.
func (f *foreign) conceal(value cty.Value, isSecret func(trait) bool) cty.Value {
	return symbolic.MapLeaves(value, func(keys []cty.Value, leaf cty.Value) cty.Value {
		if !leaf.IsKnown() {
			return leaf
		}
		part := f
		for _, key := range keys {
			part = part.child(key)
		}
		var names []string
		for _, key := range part.keys {
			if key.Type() == cty.String && nameOf(key) != "0" {
				names = append(names, key.AsString())
			}
		}
		leaf, _ = leaf.Unmark()
		isMarked := part.state != nil && part.state.IsMarked()
		if leaf.IsNull() || !isSecret(trait{f.block, strings.Join(names, "."), leaf, isMarked}) {
			return leaf
		}
		return f.scope.config.Secrets.Conceal(leaf, part.address)
	})
}

func (f *foreign) fromState() cty.Value {
	return f.conceal(*f.state, func(t trait) bool {
		return t.isSecretInState() || !t.isIdentifier() && f.scope.holdsMarked(t.value)
	})
}

// fromConstant gives a value the type that the state shows the provider to have given it.
func (f *foreign) fromConstant(value cty.Value) cty.Value {
	if f.state != nil && f.state.Type().IsPrimitiveType() {
		if converted, err := convert.Convert(value, f.state.Type()); err == nil {
			value = converted
		}
	}
	return f.conceal(value, trait.isSecretConstant)
}
