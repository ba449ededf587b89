package spec

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/reference"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/yamlfile"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object/images"
)

var (
	variableName   = regexp.MustCompile(`^[\w-]+$`)
	repositoryName = regexp.MustCompile(`^\w[\w.-]*$`)
	// The fields that give a file its shape, which must be known before any variable is read.
	structureOfFile = regexp.MustCompile(`^(steps|vars(\.[^.]+(\.sensitive)?)?|include(\[\d+\](\.vars)?)?|repositories|` +
		`environments(\.[^.]+(\.(vars|varFiles|requireCluster))?)?|defaults(\.(` + strings.Join(kindKeys(), "|") + `))?)$`)
)

const notAReference = "must be written out; it cannot be a reference"

// Validate returns every mistake that shows before the variables have their values.
func (b *Bootstrap) Validate() error { return yamlfile.InOrder(b.mistakes()) }

func (b *Bootstrap) mistakes() []error { return append(b.headMistakes(), b.stepMistakes()...) }

func (b *Bootstrap) headMistakes() []error {
	check := checker{origin: *yamlfile.OriginOf(b)}
	check.require(b.Name != "" || check.origin.IsPart, "name", "is required")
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
		check.require(countTrue(variable.Env != "", variable.File != "", len(variable.Command) > 0) <= 1, field,
			"can have only one of env, file and command")
		check.require(variable.Expr == "" || variable.Default == nil, field, "can have only one of expr and default")
	}
	b.checkComposition(&check)
	b.checkImages(&check)
	head := *b
	head.Steps = nil
	refs, _ := reference.Find(head)
	for _, ref := range refs {
		// These two may use what an included file declares, and what a step puts out.
		forSteps := strings.HasPrefix(ref.Field, "defaults.") || strings.Contains(ref.Field, "].vars.")
		switch _, deferred := check.origin.Deferred(ref.Field); {
		case deferred && structureOfFile.MatchString(ref.Field):
			check.fail(ref.Field, notAReference)
		case forSteps:
		case ref.Step != "":
			check.errs = append(check.errs, check.origin.Errorf(ref.Field, "%s: only a step can use another's output", ref))
		case !check.origin.IsPart:
			b.checkDeclared(&check, ref)
		}
	}
	return check.errs
}

func (b *Bootstrap) checkComposition(check *checker) {
	for _, name := range slices.Sorted(maps.Keys(b.Environments)) {
		check.require(variableName.MatchString(name), "environments."+name,
			"an environment's name has only letters, digits, _ and -")
	}
	for _, name := range slices.Sorted(maps.Keys(b.Repositories)) {
		field := "repositories." + name
		check.require(repositoryName.MatchString(name), field, "a repository's name has only letters, digits, _, - and .")
		check.require(b.Repositories[name].URL != "", field+".url", "is required")
	}
	for i, include := range b.Include {
		check.require(include.Path != "", yamlfile.Item("include", i)+".path", "is required")
	}
	if b.Defaults != nil {
		check.require(b.Defaults.Name == "", "defaults.name", "each step has its own")
		check.require(b.Defaults.ForEach == nil, "defaults.forEach", "each step has its own")
	}
}

func (b *Bootstrap) checkImages(check *checker) {
	isKnown := func(text string) bool {
		return !strings.Contains(text, "${") && !strings.Contains(text, reference.UnknownPrefix)
	}
	for _, from := range slices.Sorted(maps.Keys(b.ImageMirrors)) {
		for _, prefix := range []string{from, b.ImageMirrors[from]} {
			if err := images.CheckPrefix(prefix); err != nil && isKnown(prefix) {
				check.fail(yamlfile.Field("imageMirrors", from), "%v", err)
			}
		}
	}
	for i, image := range b.ExtraImages {
		if _, err := images.Parse(image); err != nil && isKnown(image) {
			check.fail(yamlfile.Item("extraImages", i), "%v", err)
		}
	}
}

func (b *Bootstrap) checkDeclared(check *checker, ref reference.Reference) {
	if _, declared := b.Vars[ref.Keys[0]]; ref.Root == reference.Variable && !declared {
		check.errs = append(check.errs, ref.Undeclared(check.origin, slices.Sorted(maps.Keys(b.Vars))))
	}
}

// standsAlone reports whether the file's steps are, as they are written, all that a run has.
func (b *Bootstrap) standsAlone() bool {
	return !yamlfile.OriginOf(b).IsPart && len(b.Include) == 0 && b.Defaults == nil &&
		!slices.ContainsFunc(b.Steps, func(step Step) bool {
			return step.When != "" || step.ForEach != nil || strings.Contains(strings.Join(step.DependsOn, ""), "${")
		})
}

func (b *Bootstrap) stepMistakes() (errs []error) {
	var order []reference.Step
	alone := b.standsAlone()
	for _, step := range b.Steps {
		check := checker{origin: *yamlfile.OriginOf(&step), step: step.Name}
		check.require(step.Name != "", "name", "is required")
		check.dnsLabel("name", step.Name)
		refs, blank := reference.Find(step)
		if checkDeferred(&check, refs) && b.Defaults == nil {
			check.errs = append(check.errs, blank.mistakes()...)
		}
		if alone {
			for _, ref := range refs {
				b.checkDeclared(&check, ref)
			}
			order = append(order, reference.Step{
				Name: step.Name, Type: step.Type(), DependsOn: step.DependsOn, Uses: refs, Origin: check.origin,
			})
		}
		errs = append(errs, check.errs...)
	}
	return append(errs, reference.Mistakes[Step](order, func(field, reason string) error {
		return &FieldError{Field: field, Reason: reason}
	})...)
}

// checkDeferred looks at a step's references in fields that are not text. It reports whether the step's
// settings can be checked without their values: one that is still unset may be what makes another right.
func checkDeferred(check *checker, refs []reference.Reference) (canCheck bool) {
	canCheck = true
	for _, ref := range refs {
		switch _, deferred := check.origin.Deferred(ref.Field); {
		case !deferred:
		case ref.Field == "" || ref.Field == "release.crdsOnly" || slices.Contains(kindKeys(), ref.Field):
			check.fail(cmp.Or(ref.Field, "steps"), notAReference)
			canCheck = false
		case strings.Contains(ref.Field, "."):
			canCheck = false
		}
	}
	return canCheck
}
