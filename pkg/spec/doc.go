// Package spec declares what can be installed: the settings of each kind of
// step, their defaults and their validation. Flags, bootstrap files and
// Terraform files all become these types.
//
// Get a [Bootstrap] from [ReadFile], or build one, and run it with package
// bootstrap. A setting is documented by its help tag, and while it is nil or
// empty it has the value of its default tag. Later releases add fields, so name
// them in struct literals.
package spec
