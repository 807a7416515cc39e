server "s" {
  runtime = environment.name == "dev" ? "import" : "copy" # error: The runtime varies by environment ~ same value
}

environment "dev" {}
environment "prod" {}
