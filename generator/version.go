package generator

// Version goes into the manifest, so that an older generator refuses a newer one's output.
// It must rise whenever the output changes: "go test ./generator -update" raises its last number.
const Version = "0.9.0"
