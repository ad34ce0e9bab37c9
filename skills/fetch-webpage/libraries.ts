export { default as sniffEncoding } from "html-encoding-sniffer";
