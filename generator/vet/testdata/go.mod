module example.com/server

go 1.26

require github.com/fencegen/fencegen v0.0.0

replace github.com/fencegen/fencegen => ./fencegen
