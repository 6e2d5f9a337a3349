-- +goose Up
ALTER TABLE members ADD COLUMN phone text;

-- +goose Down
ALTER TABLE members DROP COLUMN phone;
