-- name: LoansOfMember :many
SELECT loans.id, loans.lent_at, books.title
FROM loans JOIN books ON books.id = loans.book_id
WHERE loans.member_id = @member_id
ORDER BY loans.lent_at DESC;

-- name: LatestLoans :many
SELECT id, member_id, book_id FROM loans ORDER BY lent_at DESC LIMIT sqlc.arg(page_size);

-- name: Lend :one
INSERT INTO loans (member_id, book_id) VALUES (@member_id, @book_id) RETURNING id;
