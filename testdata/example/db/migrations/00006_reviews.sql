-- +goose Up
CREATE TABLE reviews (
    book_id bigint NOT NULL REFERENCES books ON DELETE CASCADE,
    stars   smallint NOT NULL CHECK (stars BETWEEN 1 AND 5),
    body    text
);
CREATE INDEX reviews_book_idx ON reviews (book_id);

-- +goose Down
DROP TABLE reviews;
