package sqltext

// Scan reads the whole text at once, for comparison with [Tokens].
var Scan = scan
