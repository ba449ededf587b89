// Package spec declares what can be installed: the settings of each kind of
// step, their defaults and their validation. Flags, bootstrap files and
// Terraform files all become these types.
//
// A setting is documented by its help tag, and a nil pointer means its default tag.
package spec
