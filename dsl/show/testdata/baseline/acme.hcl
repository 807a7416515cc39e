locals {
  secrets = [".env", "*.pem"]
}
