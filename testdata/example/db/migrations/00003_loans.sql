-- +goose Up
CREATE TABLE loans (
    id          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    member_id   bigint NOT NULL REFERENCES members ON DELETE CASCADE,
    book_id     bigint NOT NULL REFERENCES books,
    branch      text NOT NULL DEFAULT 'main',
    lent_at     timestamptz NOT NULL DEFAULT now(),
    returned_at timestamptz CHECK (returned_at >= lent_at)
);
CREATE INDEX loans_member_idx ON loans (member_id, branch);
CREATE INDEX loans_book_idx ON loans (book_id);
CREATE INDEX loans_lent_idx ON loans (lent_at);

-- +goose Down
DROP TABLE loans;
