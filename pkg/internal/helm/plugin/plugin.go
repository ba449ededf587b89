// Package plugin finds the user's Helm plugins, in the formats of Helm 3 and of Helm 4.
//
// Helm 3's loader gives up on all plugins when one has Helm 4's format, and Helm 4's needs its Wasm runtime.
package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/cli"
	"sigs.k8s.io/yaml"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

// Command is a program to run.
type Command struct {
	Path string
	Args []string
	// Env is added to the environment of this process.
	Env []string
}

// Cmd returns the command, ready to be started.
func (c Command) Cmd(ctx context.Context) *exec.Cmd {
	command := exec.CommandContext(ctx, c.Path, c.Args...)
	command.Env = append(os.Environ(), c.Env...)
	return command
}

// manifest is a plugin.yaml.
type manifest struct {
	Name string `json:"name"`
	// Downloaders is of Helm 3's format, and the rest of Helm 4's.
	Downloaders []struct {
		Protocols []string `json:"protocols"`
		Command   string   `json:"command"`
	} `json:"downloaders"`
	Type    string `json:"type"`
	Runtime string `json:"runtime"`
	Config  struct {
		Protocols []string `json:"protocols"`
	} `json:"config"`
	RuntimeConfig struct {
		PlatformCommand  []platformCommand `json:"platformCommand"`
		ProtocolCommands []struct {
			Protocols       []string          `json:"protocols"`
			PlatformCommand []platformCommand `json:"platformCommand"`
		} `json:"protocolCommands"`
	} `json:"runtimeConfig"`

	dir string
}

type platformCommand struct {
	OS      string   `json:"os"`
	Arch    string   `json:"arch"`
	Command string   `json:"command"`
	Args    []string `json:"args"`
}

// Getter returns the command that downloads from a URL's scheme. It lacks the arguments for one download.
func Getter(ctx context.Context, scheme string) (*Command, error) {
	plugins, unreadable := installed()
	for _, found := range plugins {
		if choices, serves := found.getterCommands(scheme); serves {
			command, err := found.command(ctx, choices, false)
			if err == nil && !filepath.IsAbs(command.Path) {
				command.Path = filepath.Join(found.dir, command.Path)
			}
			return command, err
		}
	}
	return nil, errors.Join(fmt.Errorf("no installed Helm plugin downloads from %s://", scheme), unreadable)
}

// PostRenderer returns the command of the post-renderer plugin with a name, or nil if there is none.
func PostRenderer(ctx context.Context, name string) (*Command, error) {
	plugins, _ := installed() // The name may well be that of a program.
	for _, found := range plugins {
		if found.Name == name && found.Type == "postrenderer/v1" {
			return found.command(ctx, found.RuntimeConfig.PlatformCommand, true)
		}
	}
	return nil, nil
}

// installed returns the plugins that can be read, and what is wrong with the others.
func installed() (plugins []manifest, unreadable error) {
	for _, folder := range filepath.SplitList(cli.New().PluginsDirectory) {
		folder, _ = filepath.Abs(folder)
		entries, _ := os.ReadDir(folder) // Most users have no such folder.
		for _, entry := range entries {
			found := manifest{dir: filepath.Join(folder, entry.Name())}
			text, err := textfile.ReadFile(filepath.Join(found.dir, "plugin.yaml"))
			if err == nil {
				err = yaml.Unmarshal(text, &found)
			}
			if err == nil {
				plugins = append(plugins, found)
			} else if !errors.Is(err, fs.ErrNotExist) && !entry.Type().IsRegular() {
				unreadable = errors.Join(unreadable, fmt.Errorf("the plugin in %s cannot be read: %w", found.dir, err))
			}
		}
	}
	return plugins, unreadable
}

func (m manifest) getterCommands(scheme string) (choices []platformCommand, serves bool) {
	for _, downloader := range m.Downloaders {
		if slices.Contains(downloader.Protocols, scheme) {
			return []platformCommand{{Command: downloader.Command}}, true
		}
	}
	for _, commands := range m.RuntimeConfig.ProtocolCommands {
		if slices.Contains(commands.Protocols, scheme) {
			choices = append(choices, commands.PlatformCommand...)
		}
	}
	return choices, m.Type == "getter/v1" && slices.Contains(m.Config.Protocols, scheme)
}

// command picks the first choice among those that name most of this platform. Helm splits its text at spaces.
func (m manifest) command(ctx context.Context, choices []platformCommand, expandArgs bool) (*Command, error) {
	if m.Runtime != "" && m.Runtime != "subprocess" {
		return nil, fmt.Errorf("the Helm plugin %s needs the runtime %s, and only subprocess is supported", m.Name, m.Runtime)
	}
	for _, platform := range [][2]string{{runtime.GOOS, runtime.GOARCH}, {runtime.GOOS, ""}, {"", ""}} {
		for _, choice := range choices {
			words := strings.Fields(choice.Command)
			if len(words) == 0 || platform != [2]string{strings.ToLower(choice.OS), strings.ToLower(choice.Arch)} {
				continue
			}
			env := m.environment(ctx)
			words = append(words, choice.Args...)
			for i := range words {
				if i == 0 || expandArgs {
					words[i] = os.Expand(words[i], func(name string) string { return cmp.Or(env[name], os.Getenv(name)) })
				}
			}
			command := &Command{Path: words[0], Args: words[1:]}
			for name, value := range env {
				command.Env = append(command.Env, name+"="+value)
			}
			return command, nil
		}
	}
	return nil, fmt.Errorf("the Helm plugin %s has no command for %s/%s", m.Name, runtime.GOOS, runtime.GOARCH)
}

// environment returns the variables that Helm gives a plugin.
func (m manifest) environment(ctx context.Context) map[string]string {
	env := cli.New().EnvVars()
	maps.Copy(env, targetOf(ctx))
	env["HELM_PLUGIN_NAME"], env["HELM_PLUGIN_DIR"] = m.Name, m.dir
	// Helm's library names the running program, which is no helm.
	env["HELM_BIN"] = cmp.Or(os.Getenv("HELM_BIN"), "helm")
	return env
}
