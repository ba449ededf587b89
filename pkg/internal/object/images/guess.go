package images

import (
	"regexp"
	"strings"
)

var (
	// imageName matches the name of a field, a flag or a variable that says it holds an image.
	imageName = regexp.MustCompile(`(?i)^related_image_|image(s|[_-]?name|[_-]?ref(erence)?)?$`)
	// word matches a part of an argument or a variable, which may be a list, an assignment or a whole script.
	word = regexp.MustCompile(`[^\s=,;"']+`)
)

func namesImage(name string) bool { return imageName.MatchString(name) }

// flagName returns an argument if the next one may be its value.
func flagName(argument string) string {
	if strings.HasPrefix(argument, "-") && !strings.Contains(argument, "=") {
		return argument
	}
	return ""
}

// words visits the words of an argument, or of a variable's value. name is the flag or the variable.
func (v visitor) words(text, path, name string) string {
	var before string
	return word.ReplaceAllStringFunc(text, func(found string) string {
		isNamed := namesImage(name) || namesImage(before)
		if before = found; looksLikeImage(found, isNamed) {
			return v(Found{Text: found, Field: path, IsGuess: true})
		}
		return found
	})
}

// looksLikeImage is strict, since nearly any word is a valid image, and so is HOST:PORT. It takes both a registry and
// a version, or one of them in a place whose name says that it holds an image.
func looksLikeImage(text string, isNamed bool) bool {
	if !strings.ContainsAny(text, ":/") {
		return false
	}
	ref, err := Parse(text)
	switch {
	case err != nil:
		return false
	case isNamed:
		return hasRegistry(text) || ref.HasVersion()
	default:
		return ref.Digest != "" || (hasRegistry(text) && ref.HasVersion())
	}
}

func hasRegistry(text string) bool {
	host, _ := cutRegistry(text)
	return host != ""
}

func hasVersion(text string) bool {
	ref, _ := Parse(text)
	return ref.HasVersion()
}
