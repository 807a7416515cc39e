// Package state keeps journals, history entries and stashes in the user's state folder.
package state
