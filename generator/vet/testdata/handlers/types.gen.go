package handlers

// The generated file alone may import the runtime.
import _ "example.com/server/internal/fence/confine"
