-- +goose Up
CREATE TABLE books (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    isbn     varchar(13) NOT NULL UNIQUE,
    title    text NOT NULL,
    subjects text[] NOT NULL DEFAULT '{}',
    copies   integer NOT NULL CHECK (copies BETWEEN 0 AND 500)
);
CREATE INDEX books_subjects_idx ON books USING gin (subjects);

-- +goose Down
DROP TABLE books;
