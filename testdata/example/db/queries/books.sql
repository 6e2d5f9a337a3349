-- name: BookByISBN :one
SELECT id, title, copies FROM books WHERE isbn = $1;

-- name: BooksOnSubjects :many
SELECT id, title FROM books WHERE subjects @> @subjects::text[] ORDER BY title;
