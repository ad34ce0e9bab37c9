# One server on a folder of yours. Edits to its skills hold from the next call.
name: skillcell-dev

services:
  skillcell:
    build: ..
    environment:
      SKILLCELL_TOKEN: ${SKILLCELL_TOKEN:-}
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ${WORKSPACE:-../examples/build}:/workspace
      - home:/var/lib/skillcell
    cap_drop: [ALL]
    # Docker's own profiles forbid the namespaces and the /proc that a jail is made of.
    security_opt: [no-new-privileges=true, seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]

volumes:
  home:
