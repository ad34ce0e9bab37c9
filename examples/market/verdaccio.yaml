# Paths start at this file's folder.
storage: ./storage
listen: 127.0.0.1:4873
max_body_size: 50mb
auth:
  htpasswd:
    file: ./htpasswd
    algorithm: bcrypt
    max_users: 100 # Set to -1 once everyone has an account, to close sign-up.
packages:
  "**": # No `proxy`, so a public package can never answer for a private name.
    access: $authenticated
    publish: $authenticated
    unpublish: nobody
log: { type: stdout, format: pretty, level: warn }
