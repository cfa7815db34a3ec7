import type { ProjectTool } from '../project-tool.js';
import type { Surroundings } from '../surroundings.js';

export function executeCodeTools(
  _surroundings: Surroundings,
  _riza?: { apiKey: string; baseUrl?: string },
): ProjectTool[] {
  return [];
}
