// Package recording turns the statements that a program sent into a query file.
//
// They come from the journals of package record ([Set.Run]) or from a server's
// log ([Set.ReadLog]). Each is traced to its caller in the application's code,
// and reduced to a shape: its text with lists folded and its values set apart.
// A value stays in the file only if the code spells it out and it never varied,
// so the file holds nothing that the repository does not. [Set.File] names the
// shapes, and keeps the names that the last recording gave.
package recording
