server "s" {
  instructions = <<-TEXT # error: Invalid heredoc ~ no space
    Read before you answer.
  TEXT
}
