-- +goose Up
COMMENT ON TABLE loans IS 'The branches have merged into one library.';
ALTER TABLE loans DROP COLUMN branch;

-- +goose Down
ALTER TABLE loans ADD COLUMN branch text NOT NULL DEFAULT 'main';
