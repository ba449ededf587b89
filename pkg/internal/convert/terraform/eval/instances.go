package eval

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/terraform/module"
)

const maxModuleDepth = 32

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
	// downloaded is the copy of a remote module, once it has been needed.
	downloaded *scope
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
	// probe stands for the instances while count or for_each is not known.
	probe *Instance
}

func addressOf(block *hcl.Block) string {
	return strings.TrimPrefix(strings.Join(append([]string{block.Type}, block.Labels...), "."), "resource.")
}

func repeats(block *hcl.Block) bool {
	return module.Attribute(block.Body, "count") != nil || module.Attribute(block.Body, "for_each") != nil
}

func isLocalModule(block *hcl.Block) bool {
	return block.Type == "module" && module.IsLocalSource(module.Literal(block.Body, "source"))
}

func (s *scope) isForeign(block *hcl.Block) bool {
	return s.exports(block) == nil && !isLocalModule(block)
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
		if s.errs = append(s.errs, expanded.err); expanded.probe != nil {
			s.probe(expanded.probe)
		} else if len(expanded.instances) == 0 && expanded.err == nil {
			s.TurnedOff = append(s.TurnedOff, &Instance{Block: block, Address: s.prefix + addressOf(block)})
		}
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

// probe names what an instance lacks, so that one run asks for more than what its count or for_each lacks.
func (s *scope) probe(instance *Instance) {
	if instance.inside == nil {
		arguments := s.arguments(instance.Block.Body, instance.symbols)
		for _, name := range slices.Sorted(maps.Keys(arguments)) {
			s.errs = append(s.errs, arguments[name].lacks())
		}
		return
	}
	for _, block := range instance.inside.module.Blocks {
		if (block.Type == "resource" || block.Type == "module") && !instance.inside.isForeign(block) {
			expanded := instance.inside.expand(block)
			s.errs = append(s.errs, expanded.lacks())
			for _, inner := range expanded.all() {
				instance.inside.probe(inner)
			}
		}
	}
}

func (e *expansion) all() []*Instance {
	if e.probe != nil {
		return []*Instance{e.probe}
	}
	return e.instances
}

// complete evaluates a known instance's arguments.
func (s *scope) complete(instance *Instance) Result {
	return s.once(strings.TrimPrefix(instance.Address, s.prefix)+" ", instance.Block.DefRange, func() Result {
		instance.Arguments = s.arguments(instance.Block.Body, instance.symbols)
		return Result{Value: s.exports(instance.Block)(instance.Arguments), After: []string{instance.Address}}
	})
}

func (s *scope) expand(block *hcl.Block) *expansion {
	if known := s.expanded[block]; known != nil {
		return known
	}
	s.expanded[block] = &expansion{Result: failedAt(block.DefRange, "%s%s depends on itself", s.prefix, addressOf(block))}
	e := &expansion{}
	e.absorb(s.dependsOn(block))
	instances, isKnown := s.repeat(block, &e.Result)
	for _, instance := range instances {
		instance.Block, instance.scope, instance.Address = block, s, s.prefix+addressOf(block)
		if repeats(block) && instance.key.IsKnown() {
			instance.Address += keyText(instance.key)
		}
		if s.exports(block) == nil && isLocalModule(block) {
			var err error
			if instance.inside, err = s.enter(instance, path.Join(s.path, module.Literal(block.Body, "source"))); err != nil {
				e.absorb(failed(err))
				break
			}
		}
		if isKnown {
			e.instances = append(e.instances, instance)
		} else {
			e.probe = instance
		}
	}
	s.expanded[block] = e
	return e
}

// enter makes the scope of a module's instance. Its folder is given from the root's.
func (s *scope) enter(call *Instance, folder string) (*scope, error) {
	at := module.Position(call.Block.DefRange)
	if strings.Count(call.Address, "module.") > maxModuleDepth {
		return nil, fmt.Errorf("%s: the module calls itself", at)
	}
	dir := settings.Anchored(s.config.Module.Dir, folder)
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
	inside := s.newScope(s.modules[dir], folder)
	inside.prefix, inside.call, inside.isRemote = call.Address+".", call, s.isRemote
	return inside, nil
}
