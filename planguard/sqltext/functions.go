package sqltext

import "strings"

// ActsOnServer reports whether the function of that name, from PostgreSQL or
// its contrib modules, acts beyond the database that it is called in: on the
// server, its files or another connection.
func ActsOnServer(function string) bool {
	switch function {
	case "dblink", "dblink_exec", "dblink_connect", "dblink_send_query", "lo_export", "pg_file_write", "pg_file_rename", "pg_file_unlink",
		"pg_cancel_backend", "pg_terminate_backend", "pg_reload_conf", "pg_rotate_logfile", "pg_promote",
		"pg_switch_wal", "pg_create_restore_point", "pg_backup_start", "pg_backup_stop",
		"pg_wal_replay_pause", "pg_wal_replay_resume", "pg_stat_statements_reset",
		"pg_stat_reset_shared", "pg_stat_reset_slru", "pg_stat_reset_subscription_stats",
		"pg_logical_slot_get_changes", "pg_logical_slot_get_binary_changes", "pg_replication_slot_advance", "pg_sync_replication_slots",
		"pg_replication_origin_create", "pg_replication_origin_drop", "pg_replication_origin_advance":
		return true
	}
	return strings.HasPrefix(function, "pg_") && strings.HasSuffix(function, "_replication_slot")
}
