// Package state makes a change of several paths whole or not at all, and keeps what is needed to undo it.
// It owns the user's state folder, which all of the user's servers share. Package confine
// judges each step and makes it. This package has the journals, the history entries and the stashes.
//
// A server calls [Open], and then [State.Recover] before it serves. A call begins a [Transaction],
// fills its stashes, applies a [confine.Batch], and closes the transaction.
//
// # Files
//
//	journals/ID             a batch that is being applied, locked while its process lives
//	entries/PLACE/ID        a history entry, filed under a hash of the first place with history that it changed
//	stashes/ID-TAG-RANDOM   a stash, locked while its transaction is open
//	stashes/shared-TAG      the stash of all file tools' calls, in which each name starts with ID-TAG-RANDOM
//
// TAG is a hash of the host's name and the state folder's path. A stash with another TAG is never
// swept from a root, and is swept from the state folder only once it is a day old.
//
// A stash must be on its place's own mount, since entries enter and leave by rename. If the state folder
// is not, the stash lies in [StashFolder] at the top of the place, where tools and git do not see it.
//
// # Guarantees
//
// A batch is judged before it changes anything. Its new content and its journal are synced before the
// first rename, and its renames before the commit. The commit is one step: the journal is renamed
// to an entry, or is removed if no root of the batch has history. Until then any error reverses the
// batch, and so does Recover after a crash. A reversal writes no data, so it works on a full disk.
//
// A file that is replaced by a file never lacks its name, where the system allows a hard link to it.
//
// An entry covers its whole batch, also the part in roots with no history, and keeps the old content of
// those too. So an undo is whole. It is a batch with its own journal, and becomes an entry itself.
//
// Undo and Recover obey today's deny and protect rules, and need a reach that writes every root concerned.
//
// A reversal destroys nothing that another program has changed. It leaves such a path as it is, reverses
// the rest, and turns what it left into an entry, whose forced undo brings the old content back.
//
// Nothing in a root is replayed by itself. Only a journal or an entry says what a stash
// holds, and content from a stash in a root is used only if it still has the digest that they state.
//
// Looking up or undoing an entry reads only the [Heading] of the others. Pruning loads one entry at a time.
//
// A file is damaged, and is not acted on, if it has a path with "." or "..", or gives another folder as a stash.
//
// A file in a newer format is neither used nor removed, and its stashes are kept.
//
// # What is not protected
//
//   - A batch is many renames. Another program can see it half made, and after a crash it stays so until Recover.
//   - Other programs take no locks. What they write into a tree between its check and its rename leaves
//     with the tree. What they write through an open file or another hard link goes to the kept content.
//   - A batch locks only as many folders as a file tool may, and the others one step at a time.
//     Another server's file tool can change a very large tree between its check and its rename.
//   - A change is found by a [confine.Fingerprint]. It misses an edit that keeps the size and the time
//     of a large file or of a file in a tree. An undo keeps what it displaces, but a reversal does not.
//   - An undo does not restore the times of the folders in which it renames.
//   - Whoever can write a root can remove a stash in it, as "git clean -x" does. What it held is then lost.
//   - Whoever can write the state folder can forge an entry, within today's deny and protect rules.
//   - No step can cross a mount point inside a place.
//   - Where a folder cannot be locked, as on Windows, a stash is swept only once it is a day old.
//     Where a file cannot be locked either, a journal is recovered only then.
//   - Servers take turns to recover by a lock on a folder. Without it, or after a wait of 20 seconds,
//     one can take a journal that another is looking at for that of a living process, and leave it.
//   - On Windows new content is not synced, and a rename goes by host path.
package state
