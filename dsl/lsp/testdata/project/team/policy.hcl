server "team" {}

mode "readonly" {}

mode "write" {
  write = [root.work]
}

tool "write_file" {}
