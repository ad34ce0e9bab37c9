declare module "npm-pick-manifest" {
  /** The version that npm would choose for a range or a tag. Throws where there is none. */
  export default function pickManifest(packument: object, wanted: string, options?: { before: string }): unknown;
}
