#!/usr/bin/env node
import('./program.js').then(({ main }) => main(process.argv.slice(2)))
