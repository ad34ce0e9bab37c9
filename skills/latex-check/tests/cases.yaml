name: finds uncited references and missing citations
input: { paperPath: paper.tex, refsPath: refs.bib, compile: false }
files:
  paper.tex: See \cite{used,absent}.
  refs.bib: |
    @book{used, title = {One}}
    @book{spare, title = {Two}}
expect:
  contains: { uncitedReferences: [spare], missingCitations: [absent] }
