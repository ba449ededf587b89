package helmfile

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
)

// MainFile is the name of the bootstrap file among a conversion's files.
const MainFile = "bootstrap.yaml"

// longLayer is the number of lines from which on rendered values get a file of their own, where there can be several.
const longLayer = 15

// files returns the bootstrap file, and those that it refers to and that are new.
func (c *converter) files() (map[string][]byte, error) {
	file, err := writer.Head(c.dir)
	if err != nil {
		return nil, err
	}
	steps := c.mergeSteps()
	defaults := takeDefaults(steps, stepOptions(), func(step fields) fields { return step })
	if release := takeDefaults(steps, releaseOptions(), releaseOf); len(release) > 0 {
		defaults["release"] = release
	}
	files := map[string][]byte{}
	for _, step := range steps {
		if err := c.moveLongLayers(step, files); err != nil {
			return nil, err
		}
		shortenLayers(releaseOf(step))
	}
	file["helmVersion"], file["steps"] = c.helmVersion, writer.List(steps)
	file["repositories"], file["defaults"] = c.mergeRepositories(), defaults
	c.addEnvironments(file)
	file["vars"] = c.variables
	maps.DeleteFunc(file, func(_ string, value any) bool { return same(value, fields{}) })
	files[MainFile], err = writer.Encode(file)
	return files, err
}

func releaseOf(step fields) fields {
	release, _ := step["release"].(fields)
	return release
}

// takeDefaults moves the most frequent value of each option out of the steps.
func takeDefaults(steps []fields, options []option, within func(step fields) fields) fields {
	defaults := fields{}
	for _, o := range options {
		counts, usual := map[any]int{}, o.ours
		for _, step := range steps {
			// A text is a reference to a variable of that step alone.
			value, has := within(step)[o.field]
			if _, isText := value.(string); has && !isText {
				if counts[value]++; counts[value] > counts[usual] {
					usual = value
				}
			}
		}
		for _, step := range steps {
			if within(step)[o.field] == usual {
				delete(within(step), o.field)
			}
		}
		if usual != o.ours {
			defaults[o.field] = usual
		}
	}
	return defaults
}

func (c *converter) moveLongLayers(step fields, files map[string][]byte) error {
	layers, _ := releaseOf(step)["valuesFrom"].([]any)
	for _, item := range layers {
		entry, _ := item.(fields)
		values, isInline := entry["value"].(fields)
		if !isInline || c.options.OutputDir == "" {
			continue
		}
		text, err := writer.EncodeValues(values)
		if err != nil {
			return err
		}
		if strings.Count(string(text), "\n") < longLayer {
			continue
		}
		name := path.Join("bootstrap-values", fmt.Sprint(step["name"], ".yaml"))
		for n := 2; files[name] != nil; n++ {
			name = path.Join("bootstrap-values", fmt.Sprint(step["name"], "-", n, ".yaml"))
		}
		delete(entry, "value")
		if files[name], entry["file"] = text, name; strings.Contains(string(text), "${") {
			entry["substitute"] = true
		}
	}
	return nil
}

// shortenLayers writes the leading files as valuesFiles, and the last map as values.
func shortenLayers(release fields) {
	layers, _ := release["valuesFrom"].([]any)
	for len(layers) > 0 {
		first, _ := layers[0].(fields)
		last, _ := layers[len(layers)-1].(fields)
		if _, isMap := last["value"].(fields); isMap && len(last) == 1 && release["values"] == nil {
			release["values"], layers = last["value"], layers[:len(layers)-1]
		} else if first["file"] != nil && len(first) == 1 {
			writer.Add(release, "valuesFiles", first["file"])
			layers = layers[1:]
		} else {
			release["valuesFrom"] = layers
			return
		}
	}
	delete(release, "valuesFrom")
}

func (c *converter) mergeRepositories() fields {
	all := each[fields]{}
	for _, t := range c.targets {
		all[t] = t.repositories
	}
	merged := fields{}
	for _, name := range keysOfAll(all) {
		repository := c.mergeFields(
			mapEach(all, func(f fields) (fields, bool) { r, has := f[name].(fields); return r, has }),
			name,
		)
		if merged[name] = repository; len(repository) == 1 {
			merged[name] = repository["url"]
		}
	}
	return merged
}

// addEnvironments gives the file none if helmfile's default environment is all that there is.
func (c *converter) addEnvironments(file fields) {
	if only := c.targets[0]; len(c.options.Environments) == 0 && len(c.targets) == 1 && len(only.varFiles) == 0 {
		if only.context != "" {
			file["requireCluster"] = fields{"context": writer.Escape(only.context)}
		}
		return
	}
	environments := fields{}
	for _, t := range c.targets {
		environment := fields{"context": writer.Escape(t.context), "varFiles": t.varFiles, "vars": t.vars}
		if slices.ContainsFunc(c.targets, func(other *target) bool { return other != t && other.context == t.context }) {
			environment["name"] = writer.Label(fmt.Sprint(file["name"], "-", t.name)) // They may share a cluster.
		}
		maps.DeleteFunc(environment, func(_ string, value any) bool {
			return value == "" || same(value, fields{}) || same(value, []any(nil))
		})
		environments[t.name] = environment
	}
	file["environments"] = environments
}
