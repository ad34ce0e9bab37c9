/** Each file error, with its WASI 0.1 number and its WASI 0.2 name. */
export const FILE_ERRORS = {
  EACCES: [2, "access"],
  EBADF: [8, "bad-descriptor"],
  EEXIST: [20, "exist"],
  EFBIG: [22, "file-too-large"],
  EINVAL: [28, "invalid"],
  EIO: [29, "io"],
  EISDIR: [31, "is-directory"],
  ELOOP: [32, "loop"],
  ENAMETOOLONG: [37, "name-too-long"],
  ENOENT: [44, "no-entry"],
  ENOTCAPABLE: [76, "access"],
  ENOTDIR: [54, "not-directory"],
  ENOTEMPTY: [55, "not-empty"],
  ENOTSOCK: [57, "unsupported"],
  ENOTSUP: [58, "unsupported"],
  EPERM: [63, "not-permitted"],
  ESPIPE: [70, "invalid-seek"],
} as const;

type FileErrorName = keyof typeof FILE_ERRORS;

export class FileError extends Error {
  readonly errno: FileErrorName;
  /** Where a transpiled component looks for the error of a `result`. */
  readonly payload: string;

  constructor(errno: FileErrorName, message: string = errno) {
    super(message);
    this.errno = errno;
    this.payload = FILE_ERRORS[errno][1];
  }
}

export function refuse(errno: FileErrorName): never {
  throw new FileError(errno);
}

/** Rethrows the host's error for a request as a `FileError`. */
export function fromHost(error: Error & { code?: string; details?: { cause?: string } }): never {
  const cause = error.details?.cause ?? "";
  if (Object.hasOwn(FILE_ERRORS, cause)) throw new FileError(cause as FileErrorName, error.message);
  const errno = error.code === "permission_denied" ? "ENOTCAPABLE" : error.code === "invalid_input" ? "EINVAL" : "EIO";
  throw new FileError(errno, error.message);
}
