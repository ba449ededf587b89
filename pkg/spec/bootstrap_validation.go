package spec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/graph"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/suggest"
)

var (
	variableName = regexp.MustCompile(`^[\w-]+$`)
	// The fields that give a file its shape, which must be known before any variable is read.
	structureOfFile = regexp.MustCompile(`^(steps|vars(\.[^.]+(\.sensitive)?)?)$`)
)

const notAReference = "must be written out; it cannot be a reference"

// Validate returns every mistake that shows before the variables have their values.
func (b *Bootstrap) Validate() error { return inOrder(b.mistakes()) }

func (b *Bootstrap) mistakes() []error { return append(b.headMistakes(), b.stepMistakes()...) }

func (b *Bootstrap) headMistakes() []error {
	check := checker{origin: *yamlfile.OriginOf(b)}
	check.require(b.Name != "", "name", "is required")
	label := func(field, value string) {
		if !strings.Contains(value, "${") {
			check.dnsLabel(field, value)
		}
	}
	label("name", b.Name)
	check.helmVersion(b.HelmVersion)
	label("namespace", b.Namespace)
	label("recordNamespace", b.RecordNamespace)
	for _, name := range slices.Sorted(maps.Keys(b.Vars)) {
		variable, field := b.Vars[name], "vars."+name
		check.require(variableName.MatchString(name), field, "a variable's name has only letters, digits, _ and -")
		sources := slices.DeleteFunc(
			[]bool{variable.Env != "", variable.File != "", len(variable.Command) > 0},
			func(given bool) bool { return !given },
		)
		check.require(len(sources) <= 1, field, "can have only one of env, file and command")
	}
	head := *b
	head.Steps = nil
	refs, _ := reference.Find(head)
	for _, ref := range refs {
		switch _, deferred := check.origin.Deferred(ref.Field); {
		case deferred && structureOfFile.MatchString(ref.Field):
			check.fail(ref.Field, notAReference)
		case ref.Step != "":
			check.errs = append(check.errs, check.origin.Errorf(ref.Field, "%s: only a step can use another's output", ref))
		default:
			b.checkDeclared(&check, ref)
		}
	}
	return check.errs
}

func (b *Bootstrap) checkDeclared(check *checker, ref reference.Reference) {
	if _, declared := b.Vars[ref.Keys[0]]; !declared {
		hint := suggest.Hint(ref.Keys[0], slices.Sorted(maps.Keys(b.Vars)))
		check.errs = append(check.errs, check.origin.Errorf(ref.Field, "%s is not declared under vars%s", ref, hint))
	}
}

func (b *Bootstrap) stepMistakes() (errs []error) {
	names, first := make([]string, len(b.Steps)), map[string]int{}
	for i, step := range slices.Backward(b.Steps) {
		names[i], first[step.Name] = step.Name, i
	}
	order := make([]reference.Step, len(b.Steps))
	for i, step := range b.Steps {
		check := checker{origin: *yamlfile.OriginOf(&step), step: step.Name}
		exists := func(field, name string) {
			if _, found := first[name]; !found {
				check.fail(field, "there is no step %q%s", name, suggest.Hint(name, names))
			}
		}
		check.require(step.Name != "", "name", "is required")
		check.dnsLabel("name", step.Name)
		check.require(step.Name == "" || first[step.Name] == i, "name", "an earlier step has this name too")
		for n, needed := range step.DependsOn {
			exists(yamlfile.Item("dependsOn", n), needed)
		}
		refs, blank := reference.Find(step)
		for _, ref := range refs {
			if ref.Step != "" {
				exists(ref.Field, ref.Step)
			} else {
				b.checkDeclared(&check, ref)
			}
		}
		if checkDeferred(&check, refs) {
			check.errs = append(check.errs, blank.mistakes()...)
		}
		errs = append(errs, check.errs...)
		order[i] = reference.Step{Name: step.Name, Type: step.Type(), DependsOn: step.DependsOn, Uses: refs}
	}
	if cycle := graph.Cycle(names, reference.Needs[Step](order)); cycle != nil {
		origin := yamlfile.OriginOf(&b.Steps[first[cycle[0]]])
		errs = append(errs, origin.Errorf("dependsOn", "the steps wait for each other: %s", strings.Join(cycle, " -> ")))
	}
	return errs
}

// checkDeferred looks at a step's references in fields that are not text. It reports whether the step's
// settings can be checked without their values: one that is still unset may be what makes another right.
func checkDeferred(check *checker, refs []reference.Reference) (canCheck bool) {
	canCheck = true
	for _, ref := range refs {
		switch _, deferred := check.origin.Deferred(ref.Field); {
		case !deferred:
		case ref.Field == "" || ref.Field == "dependsOn" || slices.Contains(kindKeys(), ref.Field):
			check.fail(cmp.Or(ref.Field, "steps"), notAReference)
			canCheck = false
		case strings.Contains(ref.Field, "."):
			canCheck = false
		}
	}
	return canCheck
}

// inOrder joins errors by line, each once: a mistake under an anchor is found at every use.
func inOrder(errs []error) error {
	const most = 50
	lineOf := func(err error) int {
		if located, ok := errors.AsType[*yamlfile.LineError](err); ok {
			return located.Line
		}
		return 0
	}
	seen := map[string]bool{}
	errs = slices.DeleteFunc(errs, func(err error) bool {
		repeated := seen[err.Error()]
		seen[err.Error()] = true
		return repeated
	})
	slices.SortStableFunc(errs, func(a, b error) int { return cmp.Compare(lineOf(a), lineOf(b)) })
	if len(errs) > most {
		errs = append(errs[:most], fmt.Errorf("and %d more", len(errs)-most))
	}
	return errors.Join(errs...)
}
