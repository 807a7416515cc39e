module github.com/fencegen/fencegen

go 1.26
