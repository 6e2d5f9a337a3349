// Package policy works out how a query can run under row-level security when
// the user has named no role.
//
// [Load] reads the policies and what they reach through functions and
// subqueries (schema.go). [Binder.Bind] then picks a role that they bind
// (role.go), looks up a row that the query finds in each table (rows.go), and
// searches for settings under which the policies let that row through
// (settings.go). The server judges every guess, so a policy may have any form.
// The settings can also be those of the largest tenant (tenants.go).
//
// Roles, grants and settings exist only inside a transaction that is rolled back.
package policy
