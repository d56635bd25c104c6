import { appendFileSync, readFileSync } from 'node:fs'
import { build } from 'vite'

const FONTS = ['@fontsource-variable/ibm-plex-sans', '@fontsource/ibm-plex-mono']

export async function buildConsole() {
  // A test runner sets this to "test", which would ship React's development build.
  process.env.NODE_ENV = 'production'
  await build({
    root: 'console',
    base: './',
    configFile: false,
    logLevel: 'warn',
    build: {
      outDir: '../dist/console',
      emptyOutDir: true,
      // The content security policy allows no data: URL and no inline script.
      assetsInlineLimit: 0,
      modulePreload: false,
      // These have light-dark(). Its stand-in for older browsers would ignore the theme switch.
      cssTarget: ['chrome123', 'firefox120', 'safari17.5'],
      reportCompressedSize: false,
      license: { fileName: 'LICENSES.md' },
    },
  })
  for (const font of FONTS) {
    appendFileSync(
      'dist/console/LICENSES.md',
      `\n## ${font}\n\n${readFileSync(`node_modules/${font}/LICENSE`, 'utf8')}`,
    )
  }
}
