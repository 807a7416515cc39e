locals {
  /* 😀 */ deny = concat(preset.secrets, ["customers/"])
}
