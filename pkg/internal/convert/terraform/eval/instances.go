package eval

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/gocty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

const (
	maxInstances   = 10_000
	maxModuleDepth = 32
)

// Instance is one of what a block makes, given count or for_each.
type Instance struct {
	Block *hcl.Block
	// Address is Terraform's: module.apps["web"].helm_release.this[0].
	Address   string
	Arguments Arguments
	// After holds the addresses of the known instances that this one depends on.
	After []string

	key     cty.Value
	scope   *scope
	symbols symbols
	// inside is the module that the instance calls, if that is local.
	inside *scope
}

// BlockAddress returns the address without its keys.
func (i *Instance) BlockAddress() string {
	if call := i.scope.call; call != nil {
		return call.BlockAddress() + "." + addressOf(i.Block)
	}
	return addressOf(i.Block)
}

// expansion is a block's instances. Its Result holds what they all depend on.
type expansion struct {
	Result
	instances []*Instance
}

func addressOf(block *hcl.Block) string {
	return strings.TrimPrefix(block.Type+"."+strings.Join(block.Labels, "."), "resource.")
}

func repeats(block *hcl.Block) bool {
	return module.Attribute(block.Body, "count") != nil || module.Attribute(block.Body, "for_each") != nil
}

func isLocalModule(block *hcl.Block) bool {
	return block.Type == "module" && module.IsLocalSource(module.Literal(block.Body, "source"))
}

func (s *scope) isForeign(block *hcl.Block) bool {
	return s.config.Exports(block) == nil && !isLocalModule(block)
}

// collect adds the instances of a module and of those that it calls. All of them wait for after.
func (s *scope) collect(after []string) {
	for _, block := range s.module.Blocks {
		if module.IsOverride(block.DefRange.Filename) && block.Type != "variable" && block.Type != "terraform" {
			s.errs = append(s.errs,
				failedAt(block.DefRange, "override files are not supported: merge this block into the one that it amends").err)
		}
		if block.Type == "provider" {
			s.declareProvider(block)
		}
		if block.Type != "resource" && block.Type != "module" {
			continue
		}
		if s.find(block.Type, block.Labels...) != block {
			s.errs = append(s.errs, failedAt(block.DefRange, "%s is declared twice", addressOf(block)).err)
			continue
		}
		expanded := s.expand(block)
		if s.isForeign(block) {
			if len(expanded.instances) > 0 || expanded.err != nil {
				s.Others = append(s.Others, &Instance{Block: block, Address: s.prefix + addressOf(block)})
			}
			continue
		}
		s.errs = append(s.errs, expanded.err)
		for _, instance := range expanded.instances {
			if instance.inside != nil {
				instance.inside.collect(union(after, expanded.After))
				continue
			}
			s.errs = append(s.errs, s.complete(instance).err)
			instance.After = union(union(after, expanded.After), instance.Arguments.after())
			s.Instances = append(s.Instances, instance)
		}
	}
}

// complete evaluates a known instance's arguments.
func (s *scope) complete(instance *Instance) Result {
	return s.once(strings.TrimPrefix(instance.Address, s.prefix)+" ", instance.Block.DefRange, func() Result {
		instance.Arguments = s.arguments(instance.Block.Body, instance.symbols)
		return Result{Value: s.config.Exports(instance.Block)(instance.Arguments), After: []string{instance.Address}}
	})
}

func (s *scope) expand(block *hcl.Block) *expansion {
	if known := s.expanded[block]; known != nil {
		return known
	}
	s.expanded[block] = &expansion{Result: failedAt(block.DefRange, "%s%s depends on itself", s.prefix, addressOf(block))}
	e := &expansion{}
	e.absorb(s.dependsOn(block))
	for _, instance := range s.repeat(block, &e.Result) {
		instance.Block, instance.scope, instance.Address = block, s, s.prefix+addressOf(block)
		if repeats(block) {
			instance.Address += keyText(instance.key)
		}
		if s.config.Exports(block) == nil && isLocalModule(block) {
			if instance.inside, e.err = s.enter(instance); e.err != nil {
				break
			}
		}
		e.instances = append(e.instances, instance)
	}
	s.expanded[block] = e
	return e
}

// repeat returns an instance, with its key and symbols, for each of count or for_each.
func (s *scope) repeat(block *hcl.Block, into *Result) (instances []*Instance) {
	count, forEach := module.Attribute(block.Body, "count"), module.Attribute(block.Body, "for_each")
	add := func(key cty.Value, name string, symbol map[string]cty.Value, from Result) {
		from.Value = cty.ObjectVal(symbol)
		instances = append(instances, &Instance{key: key, symbols: symbols{name: from}})
	}
	switch {
	case count != nil:
		result, n := s.evaluate(count.Expr, nil), 0
		if number, err := convert.Convert(into.absorb(result), cty.Number); result.Err() != nil {
			into.absorb(failed(result.Err()))
		} else if err != nil || gocty.FromCtyValue(number, &n) != nil || n < 0 || n > maxInstances {
			into.absorb(failedAt(count.Range, "count must be a whole number from 0 to %d", maxInstances))
			return nil
		}
		for i := range int64(n) {
			add(cty.NumberIntVal(i), "count", map[string]cty.Value{"index": cty.NumberIntVal(i)}, Result{})
		}
	case forEach != nil:
		result := s.evaluate(forEach.Expr, nil)
		items := into.absorb(result)
		if kind := items.Type(); !items.IsKnown() || kind.IsSetType() && !items.IsWhollyKnown() {
			into.absorb(failed(result.Err()))
			return nil
		} else if items.IsNull() || !kind.IsMapType() && !kind.IsObjectType() && !kind.IsSetType() {
			into.absorb(failedAt(forEach.Range, "for_each must be a map, or a set of strings"))
			return nil
		}
		for key, value := range items.Elements() {
			if key.Type() != cty.String || key.IsNull() {
				into.absorb(failedAt(forEach.Range, "for_each must be a map, or a set of strings"))
				return nil
			}
			add(key, "each", map[string]cty.Value{"key": key, "value": value}, result)
		}
	default:
		instances = []*Instance{{}}
	}
	return instances
}

// enter makes the scope of a local module's instance.
func (s *scope) enter(call *Instance) (*scope, error) {
	at, source := module.Position(call.Block.DefRange), module.Literal(call.Block.Body, "source")
	if strings.Count(call.Address, "module.") > maxModuleDepth {
		return nil, fmt.Errorf("%s: the module calls itself", at)
	}
	dir := filepath.Join(s.module.Dir, source)
	if s.modules[dir] == nil {
		loaded, err := module.Load(dir)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", at, err)
		}
		s.modules[dir] = loaded
	}
	given, _ := call.Block.Body.JustAttributes()
	for name, argument := range given {
		if s.modules[dir].Variables[name] == nil && !isMeta(name) && name != "source" && name != "version" {
			return nil, fmt.Errorf("%s: the module has no variable %q", module.Position(argument.Range), name)
		}
	}
	inside := s.newScope(s.modules[dir], path.Join(s.path, source))
	inside.prefix, inside.call = call.Address+".", call
	return inside, nil
}
