package helmfile

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/convert/writer"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/load/settings"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/util/textfile"
)

var (
	keyLine  = regexp.MustCompile(`^(\s*(?:- +)*)["']?([\w./-]+)["']?:(?:\s+(.*))?$`)
	fileName = regexp.MustCompile(`[\w./*-]+\.(ya?ml|gotmpl)\b`)
	readFile = regexp.MustCompile(`readFile\s+"([^"]+)"`)
	includes = regexp.MustCompile(`\{\{[^}]*\b(include|template)\s`)
)

// source is the text of some templates. helmfile does not say where a value has come from, so their lines are the only
// evidence of it. They are not YAML until they are rendered, and are read by their indentation.
type source struct {
	text  string
	lines []line
	// templates holds the text of each, and read the files that they read, by path.
	templates map[string]string
	read      map[string]dataFile
}

// line is one that begins with a key.
type line struct {
	path string
	// last is the number of the line at which its value ends.
	number, last int
	// keys lead to its key, and value is all that follows it, with the lines of a block.
	keys  []string
	value string
}

// readSource passes over a file that cannot be read, as helmfile has done.
func readSource(paths ...string) *source {
	s := &source{templates: map[string]string{}, read: map[string]dataFile{}}
	for _, path := range paths {
		s.add(path, filepath.Dir(path))
	}
	return s
}

// add takes a template with all that it reads and includes. Their paths start at dir.
func (s *source) add(path, dir string) {
	content, err := textfile.ReadFile(path)
	if _, isKnown := s.templates[path]; isKnown || err != nil {
		return
	}
	text := string(content)
	s.text, s.templates[path] = s.text+text+"\n", text
	s.addLines(path, text)
	for written := range strings.Lines(text) {
		for _, match := range readFile.FindAllStringSubmatch(written, -1) {
			s.addRead(settings.Anchored(dir, match[1]), dir, written)
		}
	}
	if includes.MatchString(text) {
		helpers, _ := filepath.Glob(filepath.Join(dir, "_*.tpl"))
		for _, helper := range helpers {
			s.add(helper, dir)
		}
	}
}

// addRead takes a file that a line reads. It is a template too if it has actions and anything calls tpl.
func (s *source) addRead(path, dir, written string) {
	content, err := textfile.ReadFileBytes(path, textfile.MaxSize)
	if err != nil {
		return
	}
	key := keyLine.FindStringSubmatch(strings.TrimRight(written, "\r\n"))
	s.read[path] = dataFile{string(content), s.read[path].isSecret || key != nil && isSecretKey(key[2])}
	if action.Match(content) && strings.Contains(s.text, "tpl ") {
		s.add(path, dir)
	}
}

func (s *source) addLines(path, text string) {
	var open []int // the positions in s.lines of the keys above
	var indents []int
	for i, written := range strings.Split(text, "\n") {
		match := keyLine.FindStringSubmatch(written)
		if match == nil {
			if len(open) > 0 && !strings.HasPrefix(strings.TrimSpace(written), "#") &&
				len(written)-len(strings.TrimLeft(written, " -")) > indents[len(indents)-1] {
				s.lines[open[len(open)-1]].extend(written, i+1)
			}
			continue
		}
		for len(open) > 0 && indents[len(indents)-1] >= len(match[1]) {
			open, indents = open[:len(open)-1], indents[:len(indents)-1]
		}
		var keys []string
		if len(open) > 0 {
			parent := &s.lines[open[len(open)-1]]
			if keys = parent.keys; strings.HasPrefix(parent.value, "|") || strings.HasPrefix(parent.value, ">") {
				parent.extend(written, i+1)
				continue
			}
		}
		open, indents = append(open, len(s.lines)), append(indents, len(match[1]))
		s.lines = append(s.lines, line{
			path, i + 1, i + 1, append(slices.Clip(keys), match[2]), strings.TrimSpace(match[3]),
		})
	}
}

func (l *line) extend(written string, number int) { l.value, l.last = l.value+"\n"+written, number }

// data returns the files that are read and not rendered.
func (s *source) data() map[string]dataFile {
	files := maps.Clone(s.read)
	maps.DeleteFunc(files, func(path string, _ dataFile) bool { return s.templates[path] != "" })
	return files
}

// linesOf returns those that may have given the value at some keys.
func (s *source) linesOf(keys []string) (found []line) {
	for _, l := range s.lines {
		if len(keys) > 0 && len(l.keys) >= len(keys) && slices.Equal(l.keys[len(l.keys)-len(keys):], keys) {
			found = append(found, l)
		}
	}
	return found
}

// placeOf returns the file and line of a key: the first that follows a release's name, or else any.
func (s *source) placeOf(release, key string) (path string, number int) {
	start := slices.IndexFunc(s.lines, func(l line) bool {
		return l.keys[len(l.keys)-1] == "name" && strings.Trim(l.value, `"'`) == release && l.keys[0] == "releases"
	})
	for _, l := range slices.Concat(s.lines[max(start, 0):], s.lines) {
		if l.keys[len(l.keys)-1] == key {
			return l.path, l.number
		}
	}
	return "", 0
}

// place names a file for the user, from the folder in which they have named the helmfile.
func (c *converter) place(path string, number int) string {
	if relative, err := filepath.Rel(c.dir, path); err == nil {
		path = filepath.Join(c.shownDir, relative)
	}
	if number == 0 {
		return path
	}
	return fmt.Sprintf("%s:%d", path, number)
}

// sourceOf returns the text of a state, of its bases and of its named templates.
func (c *converter) sourceOf(s *state) *source {
	if c.sources[s] == nil {
		// helmfile prints the bases of one document alone, so the text is searched for the others.
		paths := slices.Concat([]string{s.source}, filesOf(s, writer.List(s.Bases)), s.files("_*.tpl"))
		for i := 0; i < len(paths); i++ {
			for _, l := range readSource(paths[i]).linesOf([]string{"bases"}) {
				for _, name := range fileName.FindAllString(l.value, -1) {
					paths = append(paths, slices.DeleteFunc(s.files(name), func(path string) bool {
						return slices.Contains(paths, path)
					})...)
				}
			}
		}
		c.sources[s] = readSource(paths...)
	}
	return c.sources[s]
}

func (c *converter) placeIn(s *state, key string) string { return c.placeOfField(s, "", key) }

func (c *converter) placeOfField(s *state, release, key string) string {
	path, number := c.sourceOf(s).placeOf(release, key)
	return c.place(cmp.Or(path, s.source), number)
}
