# This folder holds the source of the bundled skills. Here too, their names mean the built ones.
skills: [{ path: skills, enabled: false }]
