package apply

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/kube"
	"github.com/kubectl-bootstrap/kubectl-bootstrap/pkg/internal/object"
)

// willRecur reports whether the real write would be refused as the dry run was.
// Admission may depend on anything that is written before it, so that never counts.
func (w Writer) willRecur(refusal error, edit *Edit, all []*Edit) bool {
	kind := edit.Desired.GroupVersionKind()
	var unknown *kube.UnknownKindError
	var status *apierrors.StatusError
	switch {
	case errors.Is(refusal, errNotRecreated),
		errors.Is(refusal, errNeedsRecreation) && !w.Recreation.MayGoFirst && !object.IsCustom(edit.Desired):
		return true
	case apierrors.IsForbidden(refusal):
		message := refusal.Error()
		return !w.ReadOnly &&
			(strings.Contains(message, `" cannot `) || strings.Contains(message, "attempting to grant RBAC"))
	case slices.ContainsFunc(all, func(other *Edit) bool {
		return !other.Unchanged &&
			defines(other.Desired, kind.Group, kind.Kind)
	}):
		return false
	case errors.As(refusal, &unknown):
		// An earlier run may have written the CRD a moment ago.
		return !w.ChangesPending && !slices.ContainsFunc(kube.DefinedBy(Results(all)), func(served kube.Resource) bool {
			return served.GroupVersion().WithKind(served.Kind) == kind
		})
	case apierrors.IsNotFound(refusal) && errors.As(refusal, &status):
		missing := status.ErrStatus.Details
		return missing != nil && missing.Kind == "namespaces" && !w.ChangesPending && missing.Name != w.NewNamespace &&
			!slices.ContainsFunc(all, func(other *Edit) bool {
				return object.RefOf(other.Desired) == object.Ref{Kind: object.Namespace, Name: missing.Name}
			})
	case IsUnknownField(refusal):
		return !w.ChangesPending || !object.IsCustom(edit.Desired)
	default:
		return isRejection(refusal) && (!w.ChangesPending || (edit.Live == nil && !object.IsCustom(edit.Desired)))
	}
}

// isRejection reports whether the server's own validation found fault with an object.
func isRejection(err error) bool {
	if strings.Contains(err.Error(), "denied the request") || strings.Contains(err.Error(), "denied request") {
		return false
	}
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || errors.Is(err, errUnchanged)
}

// IsUnknownField reports whether the server refused an object for a field that it does not know, or dropped one.
func IsUnknownField(err error) bool {
	return err != nil && (errors.Is(err, errDropped) || strings.Contains(err.Error(), "strict decoding error"))
}

func defines(crd *object.Object, group, kind string) bool {
	return object.KindOf(crd) == object.CRD && object.String(crd, "spec", "group") == group &&
		object.String(crd, "spec", "names", "kind") == kind
}

// blamed returns, for each field that a refusal names, the longest of paths that leads to it.
func blamed(refusal error, paths []string) []string {
	var status *apierrors.StatusError
	if !errors.As(refusal, &status) || status.ErrStatus.Details == nil {
		return nil
	}
	var found []string
	for _, cause := range status.ErrStatus.Details.Causes {
		name, longest := regexp.MustCompile(`\[[^]]*]`).ReplaceAllString(cause.Field, ""), ""
		for _, path := range paths {
			if strings.HasPrefix(name+".", path+".") && len(path) > len(longest) {
				longest = path
			}
		}
		if longest != "" {
			found = append(found, longest)
		}
	}
	return found
}

// withoutQuotedContent takes an object's content out of the refusal of an update. The server quotes all of a patch that
// it cannot decode, all of an immutable field such as a Job's template, and a diff of a Pod. That is too long to read,
// and may spell a secret in a way that is not recognized.
func withoutQuotedContent(err error) error {
	var status *apierrors.StatusError
	if !errors.As(err, &status) {
		return err
	}
	refusal := &status.ErrStatus
	patch := regexp.MustCompile(`^ ?"" is invalid: patch: Invalid value: "(?:[^"\\]|\\.)*": `)
	if refusal.Message = patch.ReplaceAllString(refusal.Message, ""); refusal.Details == nil {
		return err
	}
	quoted := regexp.MustCompile(`(?s)^Invalid value: .*[]}]: (field is immutable)$|` +
		`^(Forbidden: pod updates may not change fields[^\n]*)\n.*`)
	for _, cause := range refusal.Details.Causes {
		refusal.Message = strings.Replace(refusal.Message, cause.Message, quoted.ReplaceAllString(cause.Message, "$1$2"), 1)
	}
	return err
}
