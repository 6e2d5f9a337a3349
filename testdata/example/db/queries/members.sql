-- name: MemberByEmail :one
SELECT id, full_name FROM members WHERE lower(email) = lower(@email);

-- name: AddMember :one
INSERT INTO members (email, full_name) VALUES (@email, @full_name) RETURNING id;

-- name: DeleteMember :exec
DELETE FROM members WHERE id = @id;
