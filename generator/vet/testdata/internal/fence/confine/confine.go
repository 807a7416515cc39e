// Package confine stands for a package of the runtime.
package confine
