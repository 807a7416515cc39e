// Command mockupstream is package upstreamtest's server as a program. Run it with -help for its flags.
package main

import "github.com/fencegen/fencegen/templates/fence/upstream/upstreamtest"

func main() { upstreamtest.Main() }
