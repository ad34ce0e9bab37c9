import type { SkillPage } from "../api/answers.js";

export const referenceOf = ({ name, action }: SkillPage): string => (action === undefined ? name : `${name}:${action}`);
